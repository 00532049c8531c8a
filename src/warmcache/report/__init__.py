"""Show events and findings as text and as HTML."""
