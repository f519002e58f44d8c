"""The default pretrained networks, on ONNX Runtime, and getting their weights with consent."""
