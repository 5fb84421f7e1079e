"""The book: charter, orders and loops, read as people type them."""
