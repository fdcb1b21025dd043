/* Every product is rounded before it is added, whatever the compiler's default. */
#if defined(__GNUC__) && !defined(__clang__)
#if !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif
#else
#pragma STDC FP_CONTRACT OFF
#endif
