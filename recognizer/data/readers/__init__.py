"""Other people's corpora. Each kind has a module with `read(request: Request) -> Iterator[Annotation]`."""
