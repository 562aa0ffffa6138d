"""Text that means something in HTML, Jinja, Markdown, LaTeX and Excel, and must stay text in each."""

MARKUP = """=1+1 </script><b id="marked">'bold'</b> {{ 7*7 }} [a](b)|\\emph{x}_$%&#"""
