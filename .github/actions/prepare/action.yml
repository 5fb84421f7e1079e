name: Prepare a runner
description: What tests/run cannot get by itself.

inputs:
  python:
    description: The version of Python.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
    - uses: actions/setup-go@v6 # builds actionlint
      with:
        go-version: stable
        cache: false
    - name: Let bubblewrap make namespaces
      if: runner.os == 'Linux'
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
