from threadpoolctl import threadpool_info, threadpool_limits

from sketchshape.system.blas import one_blas_thread


def blas_threads():
    return sorted(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_overlapping_searches_give_the_program_its_blas_threads_back():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = blas_threads()
        second.__exit__(None, None, None)
        assert during.count(1) > before.count(1)
        assert blas_threads() == before
