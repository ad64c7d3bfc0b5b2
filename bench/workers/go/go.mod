module redislock/bench

go 1.26.0

require (
	github.com/redis/rueidis v1.0.80
	golang.org/x/sys v0.50.0
)
