"""Everything that needs PyTorch: the network, its training and its export."""
