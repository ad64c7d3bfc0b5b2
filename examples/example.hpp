// What the examples share. Each defines run_example(), and is started as: ./guard redis://host:port
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <redislock/redislock.hpp>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

void run_example(const std::string& url);

// Prints the claim, and ends the program with a failure unless it is true.
void expect(bool is_true, const std::string& claim);

// Runs work(0) to work(count - 1), each on a thread that stands in for a process of its own.
void in_parallel(int count, const std::function<void(int)>& work);
