// The worker runs jobs on rueidislock, by the protocol of bench/workers/job.hpp.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
	"golang.org/x/sys/unix"
)

type job struct {
	contender, side, prefix string
	port, threads, permits  int
	hold, stagger           int64
	ownKeys, takeTurns      bool
}

type hold struct{ process, asked, acquired, released int64 }

type worker struct {
	conductor *bufio.Scanner
	process   int64
	count     *atomic.Int64
	holds     []hold
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// now reads the clock that all workers share; the time package hides its raw value.
func now() int64 {
	var reading unix.Timespec
	must(0, unix.ClockGettime(unix.CLOCK_MONOTONIC, &reading))
	return reading.Nano()
}

func main() {
	file := must(os.OpenFile(os.Args[1], os.O_RDWR, 0))
	size := int(must(file.Stat()).Size())
	memory := must(unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	start := unsafe.Pointer(&memory[0])
	w := worker{
		conductor: bufio.NewScanner(os.Stdin),
		process:   must(strconv.ParseInt(os.Args[2], 10, 64)),
		count:     (*atomic.Int64)(start),
		holds:     unsafe.Slice((*hold)(start), size/int(unsafe.Sizeof(hold{}))),
	}
	for w.conductor.Scan() {
		var j job
		must(fmt.Sscan(w.conductor.Text(), &j.contender, &j.side, &j.port, &j.prefix, &j.threads,
			&j.ownKeys, &j.permits, &j.hold, &j.stagger, &j.takeTurns))
		w.run(j)
		fmt.Println("done")
	}
}

func (w *worker) run(j job) {
	locker := must(rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption:   rueidis.ClientOption{InitAddress: []string{fmt.Sprint("127.0.0.1:", j.port)}},
		KeyPrefix:      j.prefix,
		KeyValidity:    30 * time.Second,
		KeyMajority:    1,
		NoLoopTracking: true,
	}))
	defer locker.Close()
	fmt.Println("ready")
	w.conductor.Scan()
	end := must(strconv.ParseInt(w.conductor.Text(), 10, 64))

	var threads sync.WaitGroup
	for thread := range j.threads {
		name := "key"
		if j.ownKeys {
			name = fmt.Sprintf("key-%d-%d", w.process, thread)
		}
		threads.Go(func() {
			for now() < end {
				number := w.cycle(j, locker, name)
				for j.takeTurns && w.count.Load() == number && now() < end {
					time.Sleep(time.Millisecond)
				}
			}
		})
	}
	threads.Wait()
}

// acquire asks afresh every 100 ms, because a waiter in rueidislock can miss its wake-up and then
// sleeps for good. A deadline on the context would shorten the lease, so a timer cancels it.
func acquire(locker rueidislock.Locker, name string) (release func()) {
	for {
		attempt, giveUp := context.WithCancel(context.Background())
		timer := time.AfterFunc(100*time.Millisecond, giveUp)
		_, release, err := locker.WithContext(attempt, name)
		if timer.Stop() {
			return must(release, err)
		}
		if err == nil {
			release()
		}
	}
}

// cycle takes the lock once, logs the hold, and returns its number.
func (w *worker) cycle(j job, locker rueidislock.Locker, name string) int64 {
	asked := now()
	release := acquire(locker, name)
	defer release()
	acquired := now()
	number := w.count.Add(1)
	time.Sleep(time.Duration(j.hold + j.stagger*(number*618%1000)/1000))
	w.holds[number] = hold{w.process, asked, acquired, now()}
	return number
}
