"""Internal. A file as text: comments, `#if` arms, macros, declarations and its top-level items.

It may import `ir`.
"""
