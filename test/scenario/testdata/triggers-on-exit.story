node box1
user1: submit --runs 1m --exit 3 --on_exit_hold "ExitCode == 3" --on_exit_hold_reason "strcat(ExitCode, 3)"
user1: submit --runs 1m --on_exit_remove "NumJobCompletions == 3"
user1: submit --runs 1m --exit 5 --retries 9 --retry_until "ExitCode == 5 && NumJobStarts == 2"
user1: submit --runs 1m --exit 5 --retries 9 --success 5
user1: submit --runs 1m --success 5
user1: submit --runs 1m --exit 85 --checkpoint-exit 85 --on_exit_hold true
user1: submit --runs 1m --exit 1 --retries 1 --on_exit_remove false
user1: submit --runs 1m --on_exit_remove Nothing
after 10m30s
job 1 held reason 33
job 2 completed attempts 3 ended 08:03
job 3 failed attempts 2
job 4 completed attempts 1
job 5 failed reason "exit status 0"
job 6 running attempts 11
job 7 failed attempts 2
job 8 completed attempts 1

# A job that comes back at once is slowed down.
user1: submit --runs 1ms --on_exit_remove false
after 1m
job 9 idle attempts 12
