# Add to .gitlab-ci.yml. Set the CI/CD variable SPLITTER_SOURCE to what pip should install: a wheel, or a
# git+ URL of splitter with a tag. The package called `splitter` on PyPI is another project.
splitter:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # --since needs the commit where the branch began
  before_script:
    - pip install "$SPLITTER_SOURCE"
  script:
    - splitter check --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --allow-empty --frozen --format gitlab > splitter.json
  artifacts:
    when: always
    reports:
      codequality: splitter.json
