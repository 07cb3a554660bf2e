"""XML feeds."""

MERCHANT = "http://base.google.com/ns/1.0"
ROW_NAMES = "item", "entry", "product", "offer", "row", "record", "article"
