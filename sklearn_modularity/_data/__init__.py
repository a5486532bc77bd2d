"""The validation and conversion of tables, labels, metrics and options."""
