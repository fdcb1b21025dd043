/* Binds a declaration to the symbol of a C function, which has a prefix on some systems. */
#define RG_QUOTE(text) #text
#define RG_PREFIX(prefix) RG_QUOTE(prefix)
#define RG_SYMBOL(name) __asm__(RG_PREFIX(__USER_LABEL_PREFIX__) name)
