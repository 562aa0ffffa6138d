"""Running tests against mutants, which exist in memory only.

The tests run once under coverage. Each mutant then gets a fork of that warm process, which swaps one function's
code and runs the tests that reach it, up to the first failure. What runs on import needs a new interpreter.
"""

import functools
import gc
import multiprocessing
import os
import resource
import signal
import sys
import time
from collections import Counter, defaultdict
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import wait
from types import CodeType, FunctionType

import coverage
import highspy
import pytest

OPTIONS = ["-q", "-x", "--no-header", "--assert=plain", "-p", "no:cacheprovider", "-p", "no:xdist"]
MEMORY = 4 * 2**30
#: A fork that waits this many seconds on one test is stuck on a lock that it inherited, which proves nothing.
STUCK = 300
FAILED = 42


class Trial:
    """The pytest plugin of a mutant's process: it exits at the first failure, or when a test runs away."""

    def __init__(self, seconds):
        self.seconds = seconds  # the CPU time allowed to each test, in the order to run them
        self.numbers = {test: number for number, test in enumerate(seconds)}
        self.running = multiprocessing.RawValue("i", -1)

    @property
    def last_test(self):
        return [*self.seconds, "(import)"][self.running.value]

    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: self.numbers.get(item.nodeid, -1))

    def pytest_runtest_logstart(self, nodeid):
        self.running.value = self.numbers.get(nodeid, -1)
        signal.setitimer(signal.ITIMER_PROF, self.seconds.get(nodeid, 60))
        signal.alarm(STUCK)

    def pytest_runtest_makereport(self, call):
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            os._exit(FAILED)


def _start(method, function, *arguments):
    process = multiprocessing.get_context(method).Process(target=function, args=arguments)
    process.start()
    return process


def _confine():
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _run_afresh(path, source, arguments, trial):
    """Import the mutated source in place of the file's, and run all the tests."""
    _confine()
    signal.setitimer(signal.ITIMER_PROF, 60)
    unchanged = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda loader, name: (
        compile(source, path, "exec") if loader.path == path else unchanged(loader, name)
    )
    os._exit(FAILED if pytest.main([*OPTIONS, *arguments], [trial]) else 0)


def _codes(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _clear_caches():
    for name, module in list(sys.modules.items()):
        if name.startswith(("flipsets", "tests")):
            for value in vars(module).values():
                if type(value) is functools._lru_cache_wrapper:
                    value.cache_clear()


class Runner:
    """The pytest plugin of the warm process. It sets `killers[key]` to the test that failed, or to None."""

    def __init__(self, sources, tests, mutants, killers, workers):
        self.sources, self.tests, self.mutants = sources, tests, mutants
        self.killers, self.workers = killers, workers
        self.coverage = coverage.Coverage(data_file=None, include=list(map(str, sources)), config_file=False)
        self.coverage.set_option("run:core", "ctrace")  # the newer core has no contexts
        self.seconds = {}
        self.kills = defaultdict(Counter)  # by function: neighbouring mutants tend to fail the same test

    def run(self):
        self.coverage.start()
        if pytest.main([*OPTIONS, *self.tests], [self]):
            sys.exit("The tests must pass without a mutant.")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        if item.nodeid in self.seconds:
            return (yield)
        _clear_caches()
        self.coverage.switch_context(item.nodeid)
        start = time.process_time()
        result = yield
        self.seconds[item.nodeid] = time.process_time() - start
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session):
        result = yield
        self.coverage.stop()
        self.session, self.items = session, {item.nodeid: item for item in session.items}
        self.reached = {path: self.coverage.get_data().contexts_by_lineno(str(path)) for path in self.sources}
        self.functions = defaultdict(list)
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self.functions[each.__code__.co_filename, each.__code__.co_qualname].append(each)
        _clear_caches()
        highspy.Highs.resetGlobalScheduler(True)  # a fork would wait for threads that it lacks
        gc.freeze()
        trial = self._trial(self.items)
        control = _start("fork", self._run_forked, None, trial)
        control.join()
        if control.exitcode:
            pytest.exit(f"{trial.last_test} fails when it runs again in a fork", 1)
        self._judge_all()
        return result

    def _trial(self, tests, spare_seconds=2):
        return Trial({test: spare_seconds + 5 * self.seconds[test] for test in tests})

    def _run_forked(self, mutant, trial):
        _confine()
        if mutant:
            block = compile(mutant.applied_to(self.sources[mutant.path], mutant.block), mutant.path, "exec")
            code = next(each for each in _codes(block) if each.co_qualname == mutant.function)
            for function in self.functions[str(mutant.path), mutant.function]:
                function.__code__ = code
        self.session.config.pluginmanager.unregister(name="terminalreporter")
        self.session.config.pluginmanager.register(trial)
        items = [self.items[test] for test in trial.seconds]
        for item, following in zip(items, [*items[1:], None], strict=True):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        os._exit(0)

    def _judge(self, mutant):
        """Yield each process that tries a mutant, to be resumed when it has ended. Then record the verdict."""
        contexts = {test for line in mutant.lines for test in self.reached[mutant.path].get(line, ())}
        kills, earlier = self.kills[mutant.function], self.killers.get(mutant.key)
        tests = sorted(self.items, key=lambda test: (test != earlier, -kills[test], self.seconds[test]))
        status, on_import = 0, "" in contexts or not mutant.function
        if mutant.function and contexts - {""}:
            trial = self._trial(test for test in tests if test in contexts)
            yield (process := _start("fork", self._run_forked, mutant, trial))
            status = process.exitcode
        # Any other status means that the fork broke down, which says nothing of the tests.
        if status not in (FAILED, -signal.SIGPROF) and (status or on_import):
            source = mutant.applied_to(self.sources[mutant.path])
            trial = self._trial(tests, spare_seconds=20)  # it has yet to load libraries and kernels
            yield (process := _start("spawn", _run_afresh, str(mutant.path), source, self.tests, trial))
            status = process.exitcode
        killer = trial.last_test if status else None
        self.killers[mutant.key] = killer
        kills[killer] += 1
        if not killer:
            print(f"survived at line {mutant.lines.start}: {mutant.key}", file=sys.stderr, flush=True)

    def _judge_all(self):
        waiting, active = [self._judge(mutant) for mutant in reversed(self.mutants)], {}
        print(f"\nTrying {len(waiting)} mutants.", file=sys.stderr, flush=True)
        while waiting or active:
            if waiting and len(active) < self.workers:
                judging = waiting.pop()
                if process := next(judging, None):
                    active[process.sentinel] = process, judging
            else:
                process, judging = active.pop(wait(active)[0])
                process.join()
                waiting.append(judging)
