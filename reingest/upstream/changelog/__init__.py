"""The performance changelog: which entries a merge added, and how to append them again."""
