"""Images: decoding them as a viewer would, and knowing what each file holds."""
