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

# The window is for a cron time. It does not count from the pause after an eviction, nor from an old time after an edit.
node box2 --gpus 2
user1: submit --gpus 2 --cron "0 * * * *" --window 1m --periodic_vacate "NumJobStarts <= 2"
user1: submit --cron "0 * * * *" --window 1m
user1: edit 5 --at 11:30
at 11:00:30
user2: submit --gpus 2 --time 10m
review
review
job 4 idle attempts 2
at 11:05
review
job 4 idle
at 12:00
job 4 running attempts 3
job 5 running started 12:00
