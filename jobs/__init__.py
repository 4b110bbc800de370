"""One file for each public function: read, search, check, return a result."""
