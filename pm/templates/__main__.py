from pm.templates import render

print(render("book.md"), end="")
