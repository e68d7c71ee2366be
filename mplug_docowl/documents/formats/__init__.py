"""From a file to its pages. These modules run in a decoder process."""
