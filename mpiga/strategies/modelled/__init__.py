"""The modelled search: a GA whose children are chosen by models of its results."""
