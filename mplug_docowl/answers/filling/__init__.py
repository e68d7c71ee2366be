"""A record's values, copied from a page's labelled values and tables, with no model."""
