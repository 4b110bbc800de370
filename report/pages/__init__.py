"""Reports as pages: their content as plain data, and its HTML and Markdown."""
