"""A small web shop, vulnerable on purpose."""
