"""HTML that needs nothing from elsewhere: one style sheet, inline SVG charts and MathML."""
