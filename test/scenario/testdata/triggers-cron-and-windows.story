node box1 --gpus 1
user1: submit --gpus 1 --runs 5m --cron "30 * * * *" --on_exit_remove false --window 10m
why 1 start 08:30
at 09:31
job 1 running started 09:30 attempts 2
at 10:00
user2: submit --gpus 1 --time 45m
at 10:41
review
job 1 held reason "did not start within 10m of 10:30"
user1: release 1
why 1 start 11:30

# A start that is already too late is not made, unless the job is released.
user1: submit --at 2027-01-04T09:00:00Z --window 1m
job 3 held
user1: release 3
job 3 running
user1: submit --cron "61 * * * *"
refused "cron"
user1: rm 1
