#include "sandkeep/guest/agent.hpp"

#include <sys/prctl.h>

#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/rpc.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/door.hpp"
#include "sandkeep/guest/file_reader.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/secrets.hpp"
#include "sandkeep/guest/step_queue.hpp"
#include "sandkeep/guest/terminal.hpp"
#include "sandkeep/guest/transfer.hpp"
#include "sandkeep/guest/vitals.hpp"

namespace sandkeep::guest {
namespace {

fs::path requested_path(const Frame& request) {
  const std::string path = request.body.at("path");
  if (path.contains('\0')) fail(ErrorCode::invalid, "a path cannot hold a NUL");
  return layout::resolve(path);
}

/// Everything that the daemon can ask, a method each.
class Agent {
 public:
  explicit Agent(const Greeting& greeting)
      : launcher_(greeting.limits),
        interpreter_(launcher_, greeting),
        shell_(launcher_),
        guard_(greeting.limits, interpreter_),
        steps_(interpreter_, shell_, guard_, launcher_) {}

  Task<Frame> handle(std::string_view operation, Frame request) {
    static const std::map<std::string_view, Task<Frame> (Agent::*)(Frame)> operations{
        {"hello", &Agent::hello},
        {"warm_up", &Agent::warm_up},
        {"run", &Agent::run_step},
        {"collect", &Agent::collect},
        {"peek", &Agent::peek},
        {"cancel", &Agent::cancel},
        {"halt", &Agent::halt},
        {"read", &Agent::read},
        {"fetch", &Agent::fetch},
        {"write", &Agent::write},
        {"execute", &Agent::execute},
        {"vitals", &Agent::vitals},
        {"inspect", &Agent::inspect},
        {"packages", &Agent::packages},
        {"save", &Agent::save},
        {"committed", &Agent::committed},
        {"prepare_dump", &Agent::prepare_dump},
        {"freeze", &Agent::freeze},
        {"thaw", &Agent::thaw},
        {"terminal", &Agent::terminal}};
    const auto found = operations.find(operation);
    if (found == operations.end()) {
      fail(ErrorCode::invalid,
           "this sandbox runs an older sandkeep that cannot {}; `sandkeep stop` renews it",
           operation);
    }
    return (this->*found->second)(std::move(request));
  }

 private:
  Task<Frame> hello(Frame /*request*/) {
    // Steps run as the same user. This keeps them out of the agent's memory and descriptors.
    ::prctl(PR_SET_DUMPABLE, 0);
    files_.drop_uploads(never);  // Their daemon is gone.
    co_return Frame{{{"version", protocol_version}}};
  }

  Task<Frame> warm_up(Frame /*request*/) {
    interpreter_.warm_up();
    co_return Frame{};
  }

  Task<Frame> run_step(Frame request) {
    const StepRequest step = request.body;
    steps_.submit(step, std::move(request.payload));
    return steps_.collect(step.number);
  }

  Task<Frame> collect(Frame request) { co_return co_await steps_.collect(request.body.at("step")); }

  Task<Frame> peek(Frame request) { co_return Frame{steps_.peek(request.body.at("step"))}; }

  Task<Frame> cancel(Frame request) {
    for (const StepNumber step : request.body.at("steps")) steps_.cancel(step);
    co_return Frame{};
  }

  Task<Frame> halt(Frame request) {
    const std::string why = request.body.at("why");
    steps_.halt(why);
    co_await guard_.end_writing_jobs(why);
    co_return Frame{};
  }

  Task<Frame> read(Frame request) {
    const fs::path path = requested_path(request);
    const auto read_it = [&] {
      return read_page(launcher_, path, request.body.at("offset"), request.body.at("limit"));
    };
    Frame page = is_quick_to_read(path) ? read_it() : co_await off_loop(read_it);
    if (page.body.at("kind").get<FileKind>() != FileKind::image) {
      page.payload = masked(std::move(page.payload));
    }
    co_return page;
  }

  Task<Frame> fetch(Frame request) {
    co_return co_await off_loop([&] {
      return read_piece(open_path(requested_path(request), reading_flags()),
                        request.body.at("offset"));
    });
  }

  Task<Frame> write(Frame request) {
    const fs::path path = requested_path(request);
    const std::uint64_t size =
        co_await files_.write(path, request.body, std::move(request.payload));
    co_return Frame{{{"path", path.native()}, {"bytes", size}}};
  }

  /// Runs a program beside the steps, not behind them.
  Task<Frame> execute(Frame request) {
    Command command{.arguments = request.body.at("arguments"), .directory = "/"};
    if (request.body.value("in_shell", false)) {
      // With the variables that steps have exported, but with the kernel's Python.
      command.arguments.insert(command.arguments.begin(),
                               {"-c", R"(SANDKEEP_PYTHON=${SANDKEEP_PYTHON:-$0} exec "$@")",
                                find_program("python3").value_or("python3")});
      command = shell_.command(command.arguments);
    }
    co_return Frame{.payload = co_await off_loop([&] {
                      return run_checked(launcher_.shepherded(command), std::chrono::hours(1));
                    })};
  }

  Vitals current_vitals() {
    std::erase_if(terminals_, [](const auto& entry) { return entry.second->abandoned(); });
    files_.drop_uploads(Deadline::clock::now());
    Vitals vitals = measure_vitals(interpreter_, guard_);
    vitals.terminals = terminals_.size();
    vitals.packages_changed_at = steps_.packages().changed_at();
    return vitals;
  }

  Task<Frame> vitals(Frame /*request*/) { co_return Frame{current_vitals()}; }

  Task<Frame> packages(Frame /*request*/) {
    steps_.packages().forget_places();
    const std::vector<Package> found = co_await off_loop(PackageWatch::read);
    co_return Frame{{{"packages", found}}};
  }

  Task<Frame> inspect(Frame /*request*/) {
    Frame reply;
    if (const auto inventory = co_await interpreter_.inventory()) {
      reply.body["inventory"] = *inventory;
    }
    reply.body["vitals"] = current_vitals();
    reply.body["step"] = interpreter_.step();
    reply.body["names"] = interpreter_.names();
    co_return reply;
  }

  Task<Frame> save(Frame request) {
    const Saver saver = request.body.at("in_background") ? Saver::standby : Saver::kernel;
    Frame reply;
    if (const auto report = co_await interpreter_.save(request.body.at("path"), saver)) {
      reply.body["report"] = *report;
    }
    co_return reply;
  }

  Task<Frame> committed(Frame request) {
    interpreter_.fall_back_on(request.body);
    co_return Frame{{{"mapped", interpreter_.mapped()}}};
  }

  Task<Frame> prepare_dump(Frame /*request*/) {
    // CRIU dumps such a process without complaint, and then cannot restore it.
    const ProcessTable table = scan_processes();
    for (const auto& [pid, process] : table) {
      const auto parent = table.find(process.parent);
      if (parent != table.end() && parent->second.session != process.session &&
          !table.contains(process.session)) {
        fail(ErrorCode::unavailable, "the session leader of `{}` has exited", command_line(pid));
      }
    }
    co_await interpreter_.end_standby();
    steps_.outputs().release();
    // Until the next greeting. CRIU cannot dump a restored process that hides from its namespace.
    ::prctl(PR_SET_DUMPABLE, 1);
    co_return Frame{};
  }

  /// By signal, which unlike the cgroup freezer also works for an ordinary user. What the user had
  /// stopped stays stopped after a thaw.
  Task<Frame> freeze(Frame /*request*/) {
    const ProcessTable before = scan_processes();
    const std::vector<pid_t> stopped =
        co_await stop_processes([&](const ProcessTable&, const ProcessInfo& process) {
          return !before.contains(process.pid) || before.at(process.pid).state != 'T';
        });
    frozen_.insert(frozen_.end(), stopped.begin(), stopped.end());
    co_return Frame{};
  }

  Task<Frame> thaw(Frame /*request*/) {
    for (const pid_t process : std::exchange(frozen_, {})) ::kill(process, SIGCONT);
    co_return Frame{};
  }

  Task<Frame> terminal(Frame request) {
    const Json& body = request.body;
    const std::string action = body.at("action");
    const std::string name = body.at("terminal");
    if (action == "open") {
      Command shell = shell_.command({"-c", R"(TERM=$0 exec bash -i)", body.at("type")});
      terminals_[name] = std::make_shared<Terminal>(launcher_, std::move(shell), body.at("rows"),
                                                    body.at("columns"));
    }
    if (!terminals_.contains(name)) fail(ErrorCode::not_found, "the terminal has closed");
    const std::shared_ptr<Terminal> terminal = terminals_.at(name);
    Frame reply;
    if (action == "resize") terminal->resize(body.at("rows"), body.at("columns"));
    if (action == "write") co_await terminal->write(std::move(request.payload));
    if (action == "read") reply = co_await terminal->read();
    if (reply.body.contains("exit_code")) terminals_.erase(name);
    co_return reply;
  }

  Launcher launcher_;
  Interpreter interpreter_;
  Shell shell_;
  LimitGuard guard_;
  StepQueue steps_;
  FileWriter files_;
  std::map<std::string, std::shared_ptr<Terminal>> terminals_;
  std::vector<pid_t> frozen_;
};

}  // namespace

void run_agent() {
  std::signal(SIGPIPE, SIG_IGN);

  std::optional<Agent> agent;
  const rpc::Handler handler = [&](std::string_view operation, Frame request, auto /*exchange*/) {
    if (operation == "hello" && !agent) {
      const Greeting greeting = request.body;
      own_secrets() = Secrets(greeting.secrets);
      agent.emplace(greeting);
    }
    return agent.value().handle(operation, std::move(request));
  };
  const auto attend = [&](Fd socket) {
    const FrameLimits limits{.body = 16 * mib, .payload = 64 * mib};
    start(rpc::serve(std::make_shared<FrameStream>(std::move(socket), limits), handler));
  };
  const auto attend_outsider = [&](Fd socket) {
    // Only a process outside the sandbox has no ID in it.
    if (peer_of(socket).pid == 0) attend(std::move(socket));
  };
  run_until_done(has_door() ? keep_door(attend)
                            : rpc::accept_each(listen_on(agent_address), attend_outsider));
}

}  // namespace sandkeep::guest
