"""Members of the default for tables whose columns are correlated. They need a space that any linear map keeps."""
