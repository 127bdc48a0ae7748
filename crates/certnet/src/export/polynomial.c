/* A polynomial surrogate, written by certnet @VERSION@. It is C99 and C++, and needs no header or library.
 *
 *     int @_evaluate(const double *parameters, double *outputs);
 *
 * takes @PARAMETERS@ parameters in physical units and gives @OUTPUTS@ outputs, in the order of the names below. It returns 0, or
 * else j + 1 for the first parameters[j] that is outside its range, and then leaves `outputs` alone. It keeps no
 * state, so threads may call it at the same time.
 *
 * @MEANING@
 * It assumes IEEE 754 doubles: do not compile with -ffast-math.
 */

#ifdef __cplusplus
extern "C" {
#endif
int @_evaluate(const double *parameters, double *outputs);
extern const int @_parameter_count, @_output_count;
extern const char *const @_parameter_names[], *const @_output_names[];
extern const double @_ranges[][2], @_@ERROR@[];
#ifdef __cplusplus
}
#endif

const int @_parameter_count = @PARAMETERS@, @_output_count = @OUTPUTS@;

const char *const @_parameter_names[] = {
@PARAMETER_NAMES@};

const char *const @_output_names[] = {
@OUTPUT_NAMES@};

const double @_ranges[][2] = {
@RANGES@};

const double @_@ERROR@[] = {
@ERRORS@};

/* y = (x - centre) * scale lies in [-1, 1]. The polynomial reads y = T_1(y), ..., T_degree(y). */
static const struct { double centre, scale; int degree; } @_axes[] = {
@AXES@};

/* A node is factors[factor] * (coefficient + the sum of its children), and follows its children, which are one
 * deeper. A node of depth 1 is a whole polynomial. */
static const struct { double coefficient; int factor, depth; } @_nodes[] = {
@NODES@};

/* An output is the largest (sign 1) or smallest (sign -1) of the polynomials whose nodes stand before `end`. */
static const struct { long end; double sign; } @_outputs[] = {
@ENDS@};

int @_evaluate(const double *parameters, double *outputs) {
    double factors[@FACTORS@], sums[@DEPTHS@] = {0};
    long node = 0;
    int count = 1;
    factors[0] = 1;
    for (int j = 0; j < @_parameter_count; j++) {
        if (!(@_ranges[j][0] <= parameters[j] && parameters[j] <= @_ranges[j][1])) return j + 1;
        const double y = (parameters[j] - @_axes[j].centre) * @_axes[j].scale;
        factors[count++] = y;
        for (int degree = 2; degree <= @_axes[j].degree; degree++, count++)
            factors[count] = 2 * y * factors[count - 1] - (degree == 2 ? 1 : factors[count - 2]);
    }
    for (int k = 0; k < @_output_count; k++) {
        for (int pieces = 0; node < @_outputs[k].end; node++) {
            const int depth = @_nodes[node].depth;
            const double value = factors[@_nodes[node].factor] * (@_nodes[node].coefficient + sums[depth]);
            sums[depth] = 0;
            if (depth > 1)
                sums[depth - 1] += value;
            else if (pieces++ == 0 || @_outputs[k].sign * value > @_outputs[k].sign * outputs[k])
                outputs[k] = value;
        }
    }
    return 0;
}
