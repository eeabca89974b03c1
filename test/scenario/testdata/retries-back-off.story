node box
user1: submit --runs 1m --exit 3 --retries 2 --retry-delay 5m
at 08:02
job 1 idle expected 08:06 reason "exit status 3, so retry 1 of 2 follows"
at 09:00
job 1 failed started 08:17 attempts 3 reason "exit status 3"
