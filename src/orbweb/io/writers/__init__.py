"""One writer for each format. `orbweb.io.output` chooses among them."""
