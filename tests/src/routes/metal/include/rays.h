// Ray queries. They are checked and not run, so nothing here has a definition.

namespace metal::raytracing {

enum class intersection_type { none, triangle, bounding_box };
enum class opacity_cull_mode { none, opaque, non_opaque };
enum class forced_opacity { none, opaque, non_opaque };

struct instancing;
struct triangle_data;
struct instance_acceleration_structure {};
struct ray { ray(float3 origin, float3 direction, float min_distance, float max_distance); };

struct intersection_params {
    void set_opacity_cull_mode(opacity_cull_mode);
    void force_opacity(forced_opacity);
    void accept_any_intersection(bool);
};

#define INTERSECTION(side)                                                                         \
    intersection_type get_##side##_intersection_type();                                            \
    float2 get_##side##_triangle_barycentric_coord();                                              \
    bool is_##side##_triangle_front_facing();                                                      \
    uint get_##side##_user_instance_id(), get_##side##_instance_id();                              \
    uint get_##side##_geometry_id(), get_##side##_primitive_id();                                  \
    float4x3 get_##side##_object_to_world_transform(), get_##side##_world_to_object_transform();

template <class... Tags> struct intersection_query {
    void reset(ray, instance_acceleration_structure, uint mask, intersection_params);
    bool next();
    void abort(), commit_triangle_intersection(), commit_bounding_box_intersection(float);
    float get_ray_min_distance(), get_candidate_triangle_distance(), get_committed_distance();
    INTERSECTION(candidate) INTERSECTION(committed)
};

} // namespace metal::raytracing
