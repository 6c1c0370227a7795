// Front-end threads queue requests. One engine thread batches those that are running, and a pool of
// workers makes the next token of each.
#pragma once

#include <layerprof/scope.hpp>

#include <algorithm>
#include <cstdint>
#include <thread>
#include <vector>

#include "channel.hpp"
#include "model.hpp"

struct Request {
  int wanted_tokens = 1;
  int tokens_until_cancelled = -1;  // when its client hangs up, if it does

  int tokens = 0;
  std::uint32_t span = 0;
  layerprof::Instant waiting_since = layerprof::Instant::now();
};

class Server {
 public:
  Server(const Model& model, std::size_t workers, std::size_t max_batch)
      : model_(model),
        max_batch_(max_batch),
        queue_(4 * max_batch),
        tasks_(workers),
        done_(workers) {
    for (std::size_t i = 0; i < workers; ++i) workers_.emplace_back([this, i] { work(i); });
    engine_ = std::thread([this] { run_engine(); });
  }

  // Serves what is in the queue first.
  ~Server() {
    queue_.close();
    engine_.join();
    tasks_.close();
    for (std::thread& worker : workers_) worker.join();
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // For any front-end thread.
  void submit(Request request) {
    request.span = PROFILE_BEGIN_ASYNC_STEP("request");
    queue_.push(request);
  }

 private:
  struct Task {
    layerprof::Context context;
    std::size_t sequences;
  };

  void run_engine() {
    PROFILE_SET_THREAD_NAME("engine");
    std::vector<Request> running;
    for (;;) {
      const std::vector<Request> arrived =
          queue_.take(max_batch_ - running.size(), running.empty());
      if (arrived.empty() && running.empty()) return;
      for (const Request& request : arrived) {
        record_wait(request, "queue");
        if (!end_if_over(request)) running.push_back(request);
      }
      if (running.empty()) continue;
      run_batch(running.size());
      for (Request& request : running) send_token(request);
      running.erase(std::remove_if(running.begin(), running.end(), end_if_over), running.end());
    }
  }

  // A batch serves many requests, so it is a step of its own and under none of them.
  void run_batch(std::size_t sequences) {
    PROFILE_STEP("batch");
    PROFILE_ITEMS(sequences);
    PROFILE_SCOPE("model");
    PROFILE_CONTEXT(context);
    const std::size_t tasks = std::min(sequences, workers_.size());
    for (std::size_t i = 0; i < tasks; ++i) tasks_.push({context, (sequences + i) / tasks});
    for (std::size_t left = tasks; left != 0;) left -= done_.take(left).size();
  }

  void work([[maybe_unused]] std::size_t number) {
    PROFILE_SET_THREAD_NAME(layerprof::indexed("worker", number));
    for (std::vector<Task> taken; !(taken = tasks_.take(1)).empty(); done_.push(0)) {
      PROFILE_ADOPT(taken[0].context);
      model_.decode(taken[0].sequences);
    }
  }

  static void record_wait(const Request& request, const char* name) {
    PROFILE_ADOPT(request.span);
    PROFILE_RECORD_INTERVAL("waits", name, request.waiting_since, layerprof::Instant::now());
  }

  static void send_token(Request& request) {
    record_wait(request, request.tokens == 0 ? "first token" : "next token");
    request.waiting_since = layerprof::Instant::now();
    ++request.tokens;
  }

  static bool end_if_over(const Request& request) {
    const bool is_cancelled = request.tokens == request.tokens_until_cancelled;
    if (!is_cancelled && request.tokens < request.wanted_tokens) return false;
    if (is_cancelled) PROFILE_COUNTER("tokens before a cancel", request.tokens);
    PROFILE_DESCRIBE(request.span, layerprof::Details().items(request.tokens));
    PROFILE_END_SPAN(request.span);
    return true;
  }

  const Model& model_;
  const std::size_t max_batch_;
  Channel<Request> queue_;
  Channel<Task> tasks_;
  Channel<int> done_;
  std::vector<std::thread> workers_;
  std::thread engine_;
};
