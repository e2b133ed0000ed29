"""Loading images, converting them to the network's input, and cropping regions."""
