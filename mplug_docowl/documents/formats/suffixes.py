"""The endings by which readable files are picked from a folder. Reading goes by content."""

SUFFIXES = frozenset(
    f".{name}"
    for names in (
        "pdf",
        "png jpg jpeg jfif tif tiff webp avif heic heif gif bmp jp2 ppm pgm pbm",
        "docx docm dotx xlsx xlsm xltx pptx pptm ppsx odt ods odp",
        "html htm xhtml csv tsv txt md markdown eml",
    )
    for name in names.split()
)
