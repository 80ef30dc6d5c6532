"""Other libraries' arrays. Each module is imported only once its library is in use."""
