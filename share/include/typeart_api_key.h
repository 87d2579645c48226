/* With --typeart-api, this shows a compiler cache that the declarations have changed. Programs do not include it. */
#line 1 __TYPEART_API_KEY
