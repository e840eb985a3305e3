"""The token-and-duration transducer (Xu et al. 2023), on the states of the FastConformer encoder."""
