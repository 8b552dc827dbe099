"""The table and network models of Sakamoto, Okuzaki, Sato and Mushiake."""
