node box1
node box2
user1: submit --runs 1m --exit 1 --retries 1 --require "TARGET.Name =!= LastRemoteHost"
job 1 running on box1
after 90s
job 1 running on box2 attempts 2
user1: submit --require "CurrentTime - QDate >= 60"
job 2 idle
after 65s
job 2 running
user1: submit --hold --require "JobStatus == 1"
user1: release 3
job 3 running
