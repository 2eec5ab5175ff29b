- id: splitter-check
  name: splitter check
  description: Checks file sizes, layers and placement.
  entry: splitter check --allow-empty
  language: python
  types: [text]
  require_serial: true # one process, since the baseline is one file
