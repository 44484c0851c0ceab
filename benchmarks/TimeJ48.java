import java.io.FileReader;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Builds J48 on an ARFF file several times. Prints the best time in seconds, and the tree's size. */
public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        Instances data = new Instances(new FileReader(arguments[0]));
        data.setClassIndex(data.numAttributes() - 1);
        long best = Long.MAX_VALUE;
        J48 tree = null;
        for (int run = 0; run < Integer.parseInt(arguments[1]); run++) {
            tree = new J48();
            long start = System.nanoTime();
            tree.buildClassifier(data);
            best = Math.min(best, System.nanoTime() - start);
        }
        int correct = 0;
        for (int row = 0; row < data.numInstances(); row++) {
            if (tree.classifyInstance(data.instance(row)) == data.instance(row).classValue()) {
                correct++;
            }
        }
        System.out.println(best / 1e9 + " " + (int) tree.measureTreeSize() + " " + correct);
    }
}
