import java.io.DataInputStream;
import java.io.IOException;
import java.util.Collections;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Prints the Java release that each jar needs, or 0 for one without classes. */
public class JavaNeeded {
    private static final int FORMAT_OF_JAVA_0 = 44;

    public static void main(String[] jars) throws IOException {
        for (String path : jars) {
            try (ZipFile jar = new ZipFile(path)) {
                System.out.println("needs Java " + releaseOf(jar));
            }
        }
    }

    /** Most classes decide, as a library may hold a few that it loads only on a later Java. */
    private static int releaseOf(ZipFile jar) throws IOException {
        int[] classes = new int[256];
        int commonest = 0;
        for (ZipEntry entry : Collections.list(jar.entries())) {
            String name = entry.getName();
            boolean isOptional = name.startsWith("META-INF/") || name.equals("module-info.class");
            if (isOptional || !name.endsWith(".class") || entry.getSize() < 8) continue;
            try (DataInputStream header = new DataInputStream(jar.getInputStream(entry))) {
                if (header.readInt() != 0xCAFEBABE) continue;
                int release = (header.readInt() - FORMAT_OF_JAVA_0) & 0xFF;
                if (++classes[release] > classes[commonest]) commonest = release;
            }
        }
        return commonest;
    }
}
