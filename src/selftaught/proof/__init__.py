"""What is known of a model's labels: audits, certificates, intervals and counts."""
