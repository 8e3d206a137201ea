"""Generates a dataset of randomized bins of parts, with BOP and COCO annotations. See docs/datasets.md."""
