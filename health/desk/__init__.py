"""The health desk: what is true this morning, and which of it needs the person.

`facts` reads; `jobs` and `machine` are pure rules that turn facts into concerns; `verdict` lists each thing
once; `words` and `markdown` say it.
"""
