"""Where frames come from: image messages, their pairing, and folders."""
