description: Map what must not change, restructure the code, then check that its behaviour held
objective: "{{task}}"
prove: true
tasks:
  survey:
    sandbox: true
    retries: 1
    prompt: |
      Prepare the refactoring in the objective for another engineer, who will see only your output.

      Find every use of the code concerned, also by name in strings, configuration, scripts and documentation.
      Work out what can be seen from outside and so must stay: public names, results, errors, order of effects,
      and stored or transmitted formats.

      In `summary` give those, the behaviour that no test covers, a sequence of small steps that each leave the
      project working, and the commands that build and test it.
  refactor:
    needs: [survey]
    retries: 1
    prompt: |
      Carry out the refactoring in the objective without changing behaviour. Use the survey below, and check it.

      Run the tests first, to learn what fails already. Where behaviour that you will move has no test, add one
      before you move it. Then work in small steps. Existing tests keep their assertions. Remove the code that your
      change makes dead, and update the comments and documentation that it makes untrue.

      If you come upon a bug, leave it as it is and put it in `findings`. In `summary` say what moved where, and
      what the tests showed before and after.
  review:
    reviews: refactor
    skip_if_unchanged: true
    retries: 1
    prompt: |
      The patch below is meant to change structure and no behaviour. It is already applied in your working directory.

      Compare each removed piece with what replaced it. Look for changed defaults, conditions, errors and order of
      effects; for callers and references that were missed; and for assertions that were loosened or dropped.
      Say in `summary` whether the objective is met and the code is simpler for it.
      Each difference in behaviour is a finding.
