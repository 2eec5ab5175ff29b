"""The code that splitter writes itself. The proof accepts generated code only if it matches one of these."""
