"""SmolVLM and granite-docling."""
