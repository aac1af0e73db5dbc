description: Find a bug's cause, mend it with a test that shows it, then review the fix
objective: "{{task}}"
prove: true
tasks:
  diagnose:
    sandbox: true
    retries: 1
    prompt: |
      Find the cause of the bug in the objective, for another engineer who will see only your output.

      Trace the path from the input to the wrong result. Keep asking why until you reach the place where the code
      first departs from what it is meant to do; the place where the error shows is seldom that place.

      In `summary` give the cause with its file and line, the evidence for it, the smallest test that would show
      the bug, and the fix that you suggest. Say which parts you read in the code and which you only suppose.
      List in `findings` any other places with the same mistake.
  fix:
    needs: [diagnose]
    retries: 1
    prompt: |
      Mend the bug in the objective. The diagnosis below came from reading alone, so confirm it first: add a test
      that shows the bug, and see it fail for the reason given.

      Then mend the cause, not the symptom, and the same mistake wherever else it stands. Do not catch and hide
      the error, and do not change an expected value to fit. See your test pass, and run the project's other tests.

      In `summary` give the cause, the fix, and what the test showed before and after. If you cannot reproduce the
      bug, change nothing, set `passed` to false, and say in `error` what you tried.
  review:
    reviews: fix
    skip_if_unchanged: true
    retries: 1
    prompt: |
      Review the fix below. It is already applied in your working directory.

      Does it remove the cause, or only this one symptom? Would the new test fail without it? Does any caller rely
      on the old behaviour? Does the same mistake stand elsewhere? Does the patch change anything else?
